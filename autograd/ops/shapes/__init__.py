"""Operations that make, join and rearrange arrays."""
