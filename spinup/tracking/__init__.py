"""`--track`: a run's settings, log and policy, sent to an experiment tracker."""
