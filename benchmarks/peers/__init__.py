"""kinrec beside implicit, PyG, Cornac and RecBole: run `python -m benchmarks.peers --help`."""
