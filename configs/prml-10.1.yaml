# PRML figure 10.1: Laplace sits on the mode, the variational Gaussian on the mass.
kind: laplace
density: exp(-z^2/2) * sigmoid(20*z + 4)
variables:
  z: {range: [-2, 4]}
approximations: [variational]
figures: [comparison]
