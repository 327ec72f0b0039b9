images: null  # The image folder, if it is not where the corpus keeps it.
features: null  # An .npz with `ids` and `features`, instead of the backbone.
backbone: vgg16.tv_in1k  # Any pretrained timm model.
image_size: null  # By default, the size that the backbone was trained on.
language: en-gb  # An eSpeak voice, or letters.
inventory: null  # With letters: a file that lists the phones of several letters.
concepts: annotated  # For aligners. Or imagenet, from the backbone's classifier; or none, to only segment.
fit_on: train  # train, train_val or all.
batch_size: 64
