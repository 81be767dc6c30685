# A basis of your own, as a formula: hat functions, with the kernel as x′ travels and as the sum grows.
kind: kernel
basis:
  formula: (1 - abs(x - mu)/w + abs(1 - abs(x - mu)/w))/2
  constants: {w: 0.4}
  n: 11
  xprime: 0.1
  label: Hat functions
figures: [overview, gram, sweep, buildup]
