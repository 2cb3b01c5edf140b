"""The families that end as a weight for each n-gram and label: ngram, bayes, logistic and dotproduct."""
