exports_files(["packaging/modulefile"])
