module hedgerow

go 1.26
