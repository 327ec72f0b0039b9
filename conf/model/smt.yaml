# @package _global_
defaults: [_em, _self_]

model:
  name: smt
  tolerance: 1.0e-5  # Stop at this relative change in log-likelihood.
  scoring: equation  # For retrieval: the paper's Eq. 8. Or authors, as their code did.
  from_pixels: weighted  # Eq. 8 weighs the concepts that are detected. Or named, as the other aligners do it.
