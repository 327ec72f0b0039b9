"""Hydra configs, installed as `phonvis.conf`."""
