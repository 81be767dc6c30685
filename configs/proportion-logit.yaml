# The same proportion, approximated in logit theta: q stays inside (0, 1) and takes on the skew.
kind: laplace
density: theta^6 * (1 - theta)^3
variables:
  theta: {start: 0.2, support: [0, 1], transform: logit}
figures: [approximation, comparison]
