# @package _global_
defaults: [_em, _self_]

model:
  name: segmental
  longest: 12  # The most phones in a word.
  length_penalty: 0.18  # Raise it for shorter words.
  discount: 2.5  # Taken from each word's count, and given to unseen words.
