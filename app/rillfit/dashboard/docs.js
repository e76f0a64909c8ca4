// Without `validatorUrl: null`, Swagger UI would send the schema's address to a public validator.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
});
