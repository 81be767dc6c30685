# PRML figure 6.9: draws in two inputs. Give an input a long length, and the function hardly depends on it.
kind: kernel
kernel:
  - formula: &k rbf(x1 - x1', l1)*rbf(x2 - x2', l2)
    constants: {l1: 0.4, l2: 0.4}
    label: $l_1=l_2=0.4$
  - {formula: *k, constants: {l1: 0.4, l2: 4}, label: '$l_1=0.4,\ l_2=4$'}
figures: [samples]
