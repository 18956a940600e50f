"""Handing out work: a person makes a task, and gives work to an idle agent or a new one."""
