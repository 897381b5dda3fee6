"""Does the score hold up on classes, or ranges of the label, with few training rows?"""

import streamlit as st

from alice_viz.data.arrangement import TRAINED
from alice_viz.ui.context import current
from alice_viz.ui.label_ranges import sparse_ranges
from alice_viz.ui.other_runs import what_if_card
from alice_viz.ui.rare_classes import rare_classes

context = current().sample
headline = st.empty()
known = context.require_labels()
context.say_sampled("These figures")

if context.record.provenance.design != TRAINED:
    st.caption("The run has no training rows of the model. The counts are of the rows that the score was fitted on.")
(sparse_ranges if context.record.scale else rare_classes)(context, known, headline)
what_if_card(context)
