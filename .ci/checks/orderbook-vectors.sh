# Logs recorded on Kuru's testnet, which may not be copied into this repository.
npx tsx scripts/check-vectors.ts ../shared/orderbook/vectors.json
