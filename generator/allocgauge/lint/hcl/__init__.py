"""HCL as plain data, with as much worked out as the file and its neighbours allow."""
