"""Renderers, one for each format, all over `view.ReportView`."""
