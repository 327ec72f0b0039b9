phones:
  _target_: phonvis.probes.phones.PhoneProbe
  shrinkage: 0.01  # How far the classifier's covariance is drawn towards a sphere.
  frozen_layers: ${oc.select:frozen_layers,null}
