"""The running processes, wired together. Only the eye_* modules and replay may import OpenCV."""
