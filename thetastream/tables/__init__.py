"""Users' rows and files, turned into checked arrays and rejections."""
