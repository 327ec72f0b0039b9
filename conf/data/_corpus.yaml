images: null  # The image folder, if it is not where the corpus keeps it.
features: null  # An .npz with `ids` and `features`, instead of the backbone.
backbone: auto  # dinov2, or any pretrained timm model. auto is dinov2 for our models, and vgg16.tv_in1k for the papers'.
image_size: null  # By default, the size that the backbone was trained on.
speech_encoder: openai/whisper-small  # For recordings: a Hugging Face name or a folder.
speech_layer: null  # The layer whose frames are read, from 1. By default, the middle one.
speaking_rates: [175, 200, 225]  # Words a minute, where a model of speech gets a corpus with no recordings.
recognizer: null  # A run of model=recognizer, which gives a model of phones those of each recording.
language: en-gb  # An eSpeak voice, or letters.
inventory: null  # With letters: a file that lists the phones of several letters.
concepts: annotated  # For aligners. Or imagenet, from the backbone's classifier; or none, to only segment.
boundaries: hidden  # They only score. With given, an aligner's fitted rows keep those that they have.
known: null  # A table of word and gloss, or a run's table with your corrections; or [several, files].
fit_on: train  # train, train_val or all.
fraction: 1.0  # The share of the training images or utterances that is kept.
noise: 0.0  # The share of the input's phones that is changed, dropped or added.
batch_size: 64
