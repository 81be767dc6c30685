# A forecast from a dated series, as a trend and a season. Lengths and the period are in days.
# The data are made up: six years of monthly visitors.
kind: kernel
data: visitors.csv
kernel:
  define:
    trend: a^2*rbf(x - x', l)
    season: b^2*periodic(x - x', w, 365.25)
  formula: trend + season
predict:
  at: [2025-07-01, 2026-01-01, 2026-07-01]
figures: [predictive, components, residuals]
