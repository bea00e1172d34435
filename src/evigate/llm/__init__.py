"""Language models, behind one small interface that the planner and the judge share."""
