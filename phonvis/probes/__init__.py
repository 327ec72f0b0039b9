"""Probes of what an encoder knows, layer by layer."""
