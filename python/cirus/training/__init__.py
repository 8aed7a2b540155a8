"""From a table and some options to a `Model`.

`dataset` reads the table once, `units` finds the rows that must share a fold, and `folds` deals them. `learners` fit
the built-in models to a `sample`, and `foreign` fits the user's own. `crossfit` is the one out-of-fold loop, and
`pilot` a quick run of it. `resampling` and `blending` put those steps together for the two classifiers.
"""
