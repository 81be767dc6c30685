# A length scale from too short to too long, and the evidence that tells which is right.
# The data are ours: sin(2*pi*x) with noise of sd 0.2.
kind: kernel
data: sine.csv
range: [0, 1]
kernel: rbf(x - x', l)
predict: {mean: 0, noise: 0.2, truth: sin(2*pi*x)}
limits: {predictive: [-2.5, 2.5]}
vary: {key: kernel.constants.l, from: 0.02, to: 1, steps: 11, scale: log}
figures: [series, morph]
