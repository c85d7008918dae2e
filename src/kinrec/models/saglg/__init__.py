"""SAGLG: latent groups, node2vec and a self-attentive graph convolution."""
