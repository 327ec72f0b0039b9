boundaries:
  _target_: phonvis.probes.boundaries.BoundaryProbe
  grid: [1.0e-3, 1.0e-2, 0.1, 1, 10, 100, 1.0e+3, 1.0e+4]  # The values of C to try.
  folds: 5
  ngrams: [1, 2, 3, 4]
  frozen_layers: ${oc.select:frozen_layers,null}
