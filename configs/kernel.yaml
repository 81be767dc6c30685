# The default: three families of basis functions, and the kernel that each sums to.
kind: kernel
range: [-1, 1]
basis:
  - {type: polynomial}
  - {type: gaussian, sigma: 0.2, normalized: true}
  - {type: sigmoid, slope: 10}
