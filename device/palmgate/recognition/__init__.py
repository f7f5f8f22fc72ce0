"""Vision and matching joined up: for a still, for a visit and for an enrolment."""
