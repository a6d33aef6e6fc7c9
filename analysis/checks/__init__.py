"""Whether a finding would hold up: in a trial, and under other assumptions."""
