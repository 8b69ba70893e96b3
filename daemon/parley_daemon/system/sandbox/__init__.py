"""Walls from the operating system around agents and commands: what each allows, and the programs that build one."""
