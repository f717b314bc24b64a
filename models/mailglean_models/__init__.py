"""The models of mailglean. `mailglean_models.analysis.analyze` runs them all."""
