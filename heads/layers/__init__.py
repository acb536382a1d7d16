"""The layers from which the built-in heads are made. Indexes are computed on the CPU, and vectors on the device."""
