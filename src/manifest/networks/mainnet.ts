// Ethereum. Addresses are from the protocols' own address books, and blocks from other indexers.
import type { ManifestInput } from "../parse.js";

// A protocol's contracts all start with its first. Their ranges are fetched anyway, and a block that is reported too
// late would stop the run or lose vaults.
const MORPHO = 18_883_124;
const AAVE_V3 = 16_291_127;
const AAVE_V4 = 24_720_887;
const COMPOUND = 15_331_586;

export const mainnet: ManifestInput = {
  chainId: 1,
  multicall3: { address: "0xcA11bde05977b3631167028862bE2a173976CA11", startBlock: 14_353_601 },
  contracts: [
    { protocol: "morpho_blue", address: "0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb", startBlock: MORPHO },
    { protocol: "meta_morpho_factory", address: "0xA9c3D3a366466Fa809d1Ae982Fb2c46E5fC41101", startBlock: MORPHO }, // 1.0
    { protocol: "meta_morpho_factory", address: "0x1897A8997241C1cD4bD0698647e4EB7213535c24", startBlock: MORPHO }, // 1.1
    // Aave v3's Core market. Its oracle is older than the pool, and a reserve's first feed is read when it is listed.
    { protocol: "aave_v3_pool", address: "0x87870Bca3F3fD6335C3F4ce8392D69350B4fA4E2", startBlock: AAVE_V3 },
    { protocol: "aave_v3_configurator", address: "0x64b761D848206f447Fe2dd461b0c635Ec39EbB27", startBlock: AAVE_V3 },
    { protocol: "aave_v3_oracle", address: "0x54586bE62E3c3580375aE3723C145253060Ca0C2", startBlock: AAVE_V3 },
    { protocol: "aave_v4_hub", address: "0xCca852Bc40e560adC3b1Cc58CA5b55638ce826c9", startBlock: AAVE_V4 }, // Core
    { protocol: "aave_v4_hub", address: "0x06002e9c4412CB7814a791eA3666D905871E536A", startBlock: AAVE_V4 }, // Plus
    { protocol: "aave_v4_hub", address: "0x943827DCA022D0F354a8a8c332dA1e5Eb9f9F931", startBlock: AAVE_V4 }, // Prime
    { protocol: "aave_v4_hub", address: "0x62d63197660c080236193CA60b70E49A08E90368", startBlock: AAVE_V4 }, // Global Dollar
    { protocol: "aave_v4_spoke", address: "0x94e7A5dCbE816e498b89aB752661904E2F56c485", startBlock: AAVE_V4 }, // Main
    { protocol: "aave_v4_spoke", address: "0xe1900480ac69f0B296841Cd01cC37546d92F35Cd", startBlock: AAVE_V4 }, // Lido
    { protocol: "aave_v4_spoke", address: "0xbF10BDfE177dE0336aFD7fcCF80A904E15386219", startBlock: AAVE_V4 }, // EtherFi
    { protocol: "aave_v4_spoke", address: "0x3131FE68C4722e726fe6B2819ED68e514395B9a4", startBlock: AAVE_V4 }, // Kelp
    { protocol: "aave_v4_spoke", address: "0x7EC68b5695e803e98a21a9A05d744F28b0a7753D", startBlock: AAVE_V4 }, // Lombard BTC
    { protocol: "aave_v4_spoke", address: "0x65407b940966954b23dfA3caA5C0702bB42984DC", startBlock: AAVE_V4 }, // Gold
    { protocol: "aave_v4_spoke", address: "0xD8B93635b8C6d0fF98CbE90b5988E3F2d1Cd9da1", startBlock: AAVE_V4 }, // Forex
    { protocol: "aave_v4_spoke", address: "0x973a023A77420ba610f06b3858aD991Df6d85A08", startBlock: AAVE_V4 }, // Bluechip
    { protocol: "aave_v4_spoke", address: "0xba1B3D55D249692b669A164024A838309B7508AF", startBlock: AAVE_V4 }, // Ethena Ecosystem
    { protocol: "aave_v4_spoke", address: "0x58131E79531caB1d52301228d1f7b842F26B9649", startBlock: AAVE_V4 }, // Ethena Correlated
    { protocol: "aave_v4_spoke", address: "0x956d8e0A89cfa3744428C4641b5a53B56167a7f9", startBlock: AAVE_V4 }, // USDG Pendle
    { protocol: "aave_v4_spoke", address: "0x774b9655413c34809c1f1b16b654465A89EBE989", startBlock: AAVE_V4 }, // USDG Maple
    { protocol: "aave_v4_spoke", address: "0xAD75cE6354f87F3135cE10621d385d8D1e2562C2", startBlock: AAVE_V4 }, // PAXG Gold
    { protocol: "compound_v3_comet", address: "0xc3d688B66703497DAA19211EEdff47f25384cdc3", startBlock: COMPOUND }, // USDC
    { protocol: "compound_v3_comet", address: "0xA17581A9E3356d9A858b789D68B4d866e593aE94", startBlock: COMPOUND }, // WETH
    { protocol: "compound_v3_comet", address: "0x5D409e56D886231aDAf00c8775665AD0f9897b56", startBlock: COMPOUND }, // USDS
    { protocol: "compound_v3_comet", address: "0x3Afdc9BCA9213A35503b077a6072F3D0d5AB0840", startBlock: COMPOUND }, // USDT
    { protocol: "compound_v3_comet", address: "0x3D0bb1ccaB520A66e607822fC55BC921738fAFE3", startBlock: COMPOUND }, // wstETH
    { protocol: "compound_v3_comet", address: "0xe85Dc543813B8c2CFEaAc371517b925a166a9293", startBlock: COMPOUND }, // WBTC
  ],
};
