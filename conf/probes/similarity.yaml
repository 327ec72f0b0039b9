similarity:
  _target_: phonvis.probes.similarity.SimilarityProbe
  frequent: 100  # Times that both words of a frequent pair occur in training.
  known: 10  # The same for the pairs that the word models know.
  frozen_layers: ${oc.select:frozen_layers,null}
