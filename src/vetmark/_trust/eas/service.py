"""The calls and events of the service's two contracts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from eth_utils.address import is_checksum_address, is_checksum_formatted_address, is_hex_address, to_checksum_address
from eth_utils.crypto import keccak

from vetmark._trust.eas.networks import NETWORKS, Network
from vetmark._trust.eas.node import Node, NodeFailed, NodeRefused
from vetmark._untrusted.json_values import objects
from vetmark.errors import InputError

_NOBODY, _NOTHING = bytes(20), bytes(32)
_ATTESTATION = "(bytes32,bytes32,uint64,uint64,uint64,bytes32,address,address,bool,bytes)"
_ATTESTED = keccak(text="Attested(address,address,bytes32,bytes32)")


class NoService(InputError):
    pass


class ContractCall(NamedTuple):
    to: str
    data: str


@dataclass(frozen=True)
class Service:
    node: Node
    chain_id: int
    network: Network

    def __str__(self) -> str:
        return f"{self.network.name} (chain {self.chain_id})" if self.network.name else f"chain {self.chain_id}"

    @property
    def account(self) -> str:
        """The contract's name under CAIP-10."""
        return f"eip155:{self.chain_id}:{self.network.contract}"

    def time_of(self, sha256: str, height: int) -> int:
        """When it was stamped, or 0."""
        return int(self._read(self._call("getTimestamp", ["bytes32"], bytes.fromhex(sha256)), "uint64", height))

    def stamping(self, sha256: str) -> ContractCall:
        return self._call("timestamp", ["bytes32"], bytes.fromhex(sha256))

    def has_schema(self, schema: str, height: int) -> bool:
        call = _encoded(self._registry(height), "getSchema", ["bytes32"], _schema_id(schema))
        return bool(self._read(call, "(bytes32,address,bool,string)", height)[0] != _NOTHING)

    def registering(self, schema: str, height: int) -> ContractCall:
        return _encoded(self._registry(height), "register", ["string", "address", "bool"], schema, _NOBODY, False)

    def attesting(self, schema: str, recipient: bytes, data: bytes) -> ContractCall:
        """It never expires, and cannot be revoked."""
        request = (_schema_id(schema), (recipient, 0, False, _NOTHING, data, 0))
        return self._call("attest", ["(bytes32,(address,uint64,bool,bytes32,bytes,uint256))"], request)

    def attestation_ids(self, schema: str, recipient: bytes, first: int, last: int) -> Iterator[bytes]:
        topics = [_hex(_ATTESTED), _hex(recipient.rjust(32, b"\0")), None, _hex(_schema_id(schema))]
        query = {"address": self.network.contract, "topics": topics, "fromBlock": hex(first), "toBlock": hex(last)}
        if not isinstance(logs := self.node.ask("eth_getLogs", query), list):
            raise NodeFailed(f"{self.node} gave no list of events")
        return (self.node.as_bytes(log.get("data"))[:32] for log in objects(logs))

    def attested_data(self, attestation: bytes, height: int) -> bytes:
        return bytes(self._read(self._call("getAttestation", ["bytes32"], attestation), _ATTESTATION, height)[-1])

    def _registry(self, height: int) -> str:
        return to_checksum_address(self._read(self._call("getSchemaRegistry", []), "address", height))

    def _call(self, function: str, types: Sequence[str], *values: object) -> ContractCall:
        return _encoded(self.network.contract, function, types, *values)

    def _read(self, call: ContractCall, returned: str, height: int) -> Any:
        missing = NoService(f"{self} has no attestation service at {self.network.contract}")
        try:
            data = self.node.as_bytes(self.node.ask("eth_call", call._asdict(), hex(height)))
            return decode([returned], data)[0]
        except DecodingError:
            raise missing from None
        except NodeRefused as error:
            raise (missing if "revert" in str(error).lower() else error) from None


def open_service(url: str, contract: str | None) -> Service:
    """The contract is the one that the user names, or the known one of the node's chain."""
    if contract and not is_hex_address(contract):
        raise InputError("--contract takes an address: 0x and 40 hex digits")
    if contract and is_checksum_formatted_address(contract) and not is_checksum_address(contract):
        raise InputError(f"--contract {contract} has a typo in it: its capitals do not match its checksum")
    node = Node(url)
    chain_id = node.number("eth_chainId")
    network = NETWORKS.get(chain_id, Network("", "", "coins"))
    if not (contract := contract or network.contract):
        raise InputError(f"chain {chain_id} is not a known network; name the service that you trust with --contract")
    return Service(node, chain_id, network._replace(contract=to_checksum_address(contract)))


def _encoded(contract: str, function: str, types: Sequence[str], *values: object) -> ContractCall:
    selector = keccak(text=f"{function}({','.join(types)})")[:4]
    return ContractCall(contract, _hex(selector + encode(types, values)))


def _schema_id(schema: str) -> bytes:
    """Of the schema with no resolver, whose attestations cannot be revoked."""
    return keccak(schema.encode() + _NOBODY + b"\0")


def _hex(data: bytes) -> str:
    return f"0x{data.hex()}"
