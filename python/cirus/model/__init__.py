"""A fitted model as plain data, apart from the code that trains it. It imports no scikit-learn.

A `Model` reads later rows to match its table, has its `predictors` give them logits, turns those into probabilities by
its `link`, and those into `decisions`. `interface` has the methods that users call.
"""
