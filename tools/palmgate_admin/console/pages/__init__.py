"""One module for each part of the console. A GET draws a page; a POST calls a site function and answers in JSON."""
