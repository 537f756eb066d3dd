create table orders (
	id    bigint generated always as identity primary key,
	cents bigint  not null check (cents > 0),
	paid  boolean not null default false
);
