# A basis of your own, as a formula: hat functions, with the kernel as x' travels and as the sum grows.
kind: kernel
basis:
  formula: max(0, 1 - abs(x - mu)/w)
  constants: {w: 0.4}
  n: 11
  xprime: 0.1
  label: Hat functions
figures: [overview, gram, sweep, buildup]
