"""What is stored of tournaments. Admission and the pair cap read it; `tournaments/` changes it."""
