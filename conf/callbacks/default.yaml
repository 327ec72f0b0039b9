probes:
  _target_: phonvis.probes.callback.ProbeCallback
  probes: ${probes}
  similarity: ${similarity}
  captions: 400  # From the validation rows.
