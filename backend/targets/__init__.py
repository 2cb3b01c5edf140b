"""What a model predicts. A target type owns its loss, decision rule, stratification and metrics."""
