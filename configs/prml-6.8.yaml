# PRML figure 6.8: Gaussian-process regression. The band opens where the rightmost points are left out.
# The data are ours: sin(2*pi*x) with noise of sd 0.2. The kernel's size and length, and the noise, maximise the evidence.
kind: kernel
data: sine.csv
where: x < 0.7
range: [0, 1]
kernel: a^2*rbf(x - x', l)
predict: {mean: 0, truth: sin(2*pi*x)}
figures: [predictive, evidence]
