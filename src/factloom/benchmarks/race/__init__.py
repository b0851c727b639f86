"""`bench race`: factloom against TRL's SFTTrainer, on the same model and material."""
