"""The numbers behind every chart, as data frames that a user can download."""
