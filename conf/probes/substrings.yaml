substrings:
  _target_: phonvis.probes.substrings.SubstringProbe
