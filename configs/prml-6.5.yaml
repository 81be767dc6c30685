# PRML figure 6.5: what each parameter of the kernel 6.63 does to the draws.
# Each heading is (theta0, theta1, theta2, theta3), the book's values. The seed and the axis limits are our choice.
kind: kernel
style: book
title: $k(x,x')=\theta_0\exp(-\theta_1(x-x')^2/2)+\theta_2+\theta_3\,x\,x'$
kernel:
  - formula: &k t0*exp(-t1*(x - x')^2/2) + t2 + t3*x*x'
    constants: {t0: 1, t1: 4, t2: 0, t3: 0}
    label: (1, 4, 0, 0)
    limits: {samples: [-3, 3]}
  - {formula: *k, constants: {t0: 9, t1: 4, t2: 0, t3: 0}, label: '(9, 4, 0, 0)', limits: {samples: [-9, 9]}}
  - {formula: *k, constants: {t0: 1, t1: 64, t2: 0, t3: 0}, label: '(1, 64, 0, 0)', limits: {samples: [-3, 3]}}
  - {formula: *k, constants: {t0: 1, t1: 0.25, t2: 0, t3: 0}, label: '(1, 0.25, 0, 0)', limits: {samples: [-3, 3]}}
  - {formula: *k, constants: {t0: 1, t1: 4, t2: 10, t3: 0}, label: '(1, 4, 10, 0)', limits: {samples: [-9, 9]}}
  - {formula: *k, constants: {t0: 1, t1: 4, t2: 0, t3: 5}, label: '(1, 4, 0, 5)', limits: {samples: [-4, 4]}}
samples: {count: 5, seed: 7}
figures: [samples]
