"""The built-in server template, what any template is given, and the script that renders one."""
