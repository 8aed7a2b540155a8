"""From encoded rows to a model's matrix. It imports no scikit-learn.

`variables` gives each row a slot in each of a table's columns, and in those derived from them, such as `pairs`.
`numbers` and `levels` turn slots into numbers. `views` chooses the features that suit each kind of model, and
`matrix` computes them.
"""
