"""scikit-learn estimators that work on raw tables: nearest neighbours, CNAC, and a model fitted on resampled rows."""
